const MB = 1024 * 1024;

/** Every stated limit on input. docs/limits.md explains them. */
export const LIMITS = {
  promptBytes: 4 * MB,
  apiBodyBytes: 64 * MB,
  importBytes: 256 * MB,
  logBytes: 4096 * MB,
  logLineBytes: 64 * MB,
  captureBytes: 128 * MB,
  decodedBytes: 256 * MB,
  fileBytes: 32 * MB,
  workspaceBytes: 256 * MB,
  workspaceFiles: 20_000,
  signalChars: 100_000,
  pendingSignals: 20,
  agentChars: 100_000,
  titleChars: 200,
  noteChars: 1000,
  redactions: 2000,
  datasetBytes: 500 * MB,
  experimentCases: 500_000,
  soughtChars: 2000,
  bisectCalls: 1000,
  pageItems: 1000,
  jsonDepth: 200,
} as const;
