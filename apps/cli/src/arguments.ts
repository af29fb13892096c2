import { type Command, InvalidArgumentError, Option } from "commander";

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("A port is a whole number up to 65535; 0 picks a free one.");
}

/** A database's URL that stands in the wrong place is quoted back without its password, wherever in it that is. */
export function withoutUrl(text: string): string {
  return text.replace(/(postgres(?:ql)?:\/\/).*?(?='?$|' )/gim, "$1…");
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function upstreamOption(): Option {
  return new Option("--upstream <name=url>", "add or replace a provider's address; can be repeated").argParser(collect);
}

export function withAccessOptions(command: Command): Command {
  return command
    .option("--mount <name=dir>", "let refs that start with NAME: read this folder; can be repeated", collect)
    .option("--allow-host <host>", "let web.fetch reach this host; can be repeated", collect)
    .addOption(upstreamOption());
}

export function parseCount(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1.");
}

/** The help of every argument that takes a conversation. */
export const CONVERSATION_HELP = "an id, the start of one, or latest";
