// What every example does. The prompts are commands of the fixture model, and a real model follows them as well.

export const INSTRUCTIONS = "You are a concise assistant. Answer in one line.";

export const PROMPTS = [
  "remember codeword=amber",
  'call read_note {"name": "hours"}',
  "remember room=12",
  'call read_note {"name": "plan"}',
  "what is the codeword?",
];

/** How many earlier turns the agent sends. */
export const WINDOW = 3;

export const READ_NOTE = {
  name: "read_note",
  description: "Reads a note by its name.",
  parameters: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
};

const NOTES = new Map([
  ["hours", "The workshop opens at 9."],
  ["plan", "Paint on Monday, varnish on Tuesday."],
]);

export function readNote({ name }) {
  return NOTES.get(name) ?? `There is no note named ${name}.`;
}
