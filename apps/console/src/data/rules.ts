import type { HeldRuleFile, RuleTrace } from "@context-lab/analysis";
import type { UseQueryResult } from "@tanstack/react-query";
import { diagnosisKey } from "./diagnosis.ts";
import { useList, useReply } from "./use-route.ts";

export function useRuleFiles(id: string): UseQueryResult<HeldRuleFile[]> {
  return useList("listRuleFiles", { id }, { queryKey: [...diagnosisKey(id), "rule-files"] });
}

export function useRuleTrace(id: string, text: string): UseQueryResult<RuleTrace> {
  return useReply("traceRules", { id, body: { text } }, { queryKey: [...diagnosisKey(id), "rules", text] });
}
