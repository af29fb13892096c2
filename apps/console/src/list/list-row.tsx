import { instantOf, projectName, type Totals } from "@context-lab/analysis";
import { type Conversation, dollars, figure, plural } from "@context-lab/core";
import { ChevronDown, ChevronRight, CornerDownRight, Pencil, Trash2 } from "lucide-react";
import type { ReactNode, Ref } from "react";
import { Link } from "react-router";
import { CONCERNS, SIZES, TOTALS } from "../data/row-facts.ts";
import { isLive, LIVE_MEANS } from "../shell/activity.ts";
import { Chip } from "../ui/chip.tsx";
import { IconButton, LinkButton } from "../ui/controls.tsx";
import { capitalised, roughly, WHEN } from "../ui/words.ts";
import { childWord, Hits } from "./hits.tsx";
import { hasConcern, type Line } from "./lines.ts";
import { Marked } from "./marked.tsx";
import { Sparkline } from "./sparkline.tsx";
import type { Selection } from "./use-selection.ts";
import { costWords, sourceWords, whenWords } from "./words.ts";

export interface RowActions {
  selection: Selection;
  setOpen(id: string, isOpen: boolean): void;
  rename(conversation: Conversation): void;
  remove(conversation: Conversation): void;
}

function Cost({ totals: { cost, unpriced, unbilled } }: { totals: Totals }): ReactNode {
  if (cost !== null && unbilled === 0) return costWords(cost);
  if (cost !== null) return <span title={`${plural(unbilled, "call")} gave no usage`}>≥ {dollars(cost)}</span>;
  if (unpriced.length === 0 && unbilled === 0) return null;
  const why = unpriced.length > 0 ? `No price is known for ${unpriced.join(", ")}` : "Its calls gave no usage";
  return (
    <span className="muted" title={why}>
      unknown
    </span>
  );
}

function ConcernChips({ line: { family, isOpen }, onOpen }: { line: Line; onOpen(): void }): ReactNode {
  const { id } = family.conversation;
  const known = CONCERNS.known.use();
  const own = known.get(id)?.value;
  if (own === undefined) return <span className="muted">checking…</span>;
  if (own === null) return <Chip tone="bad">cannot be read</Chip>;
  const { errors, warnings, losses, unknownDrops } = own;
  return (
    <div className="line concerns">
      {errors + warnings > 0 && (
        <Link
          className={`chip ${errors > 0 ? "bad" : "warn"}`}
          title={`${plural(errors, "error")} and ${plural(warnings, "warning")}`}
          to={`/c/${id}?drawer=findings`}
        >
          {errors > 0 ? plural(errors, "error") : plural(warnings, "warning")}
        </Link>
      )}
      {losses > 0 && (
        <Link className="chip warn" to={`/c/${id}?drawer=lost`}>
          {figure(losses)} lost
        </Link>
      )}
      {losses === 0 && unknownDrops > 0 && (
        <Link className="chip" title="Not all that it lost can be known" to={`/c/${id}?drawer=lost`}>
          losses unknown
        </Link>
      )}
      {!isOpen && errors + warnings + losses === 0 && hasConcern(family.below, "any", known) && (
        <LinkButton className="chip" title="A sub-agent or a side job has findings or losses" onClick={onOpen}>
          in a child
        </LinkButton>
      )}
    </div>
  );
}

interface RowProps {
  line: Line;
  sought: string;
  now: number;
  actions: RowActions;
  titleRef: Ref<HTMLAnchorElement> | undefined;
}

function TitleCell({ line: { family, depth, canOpen, isOpen }, sought, now, actions, titleRef }: RowProps): ReactNode {
  const { conversation } = family;
  const { id, title, parent } = conversation;
  return (
    <div className="line row-title">
      {depth > 0 ? (
        <CornerDownRight />
      ) : (
        canOpen && (
          <IconButton
            icon={isOpen ? ChevronDown : ChevronRight}
            className="quiet fold"
            label={`What is under ${title}`}
            aria-expanded={isOpen}
            onClick={() => actions.setOpen(id, !isOpen)}
          />
        )
      )}
      <Link ref={titleRef} className="clip" to={`/c/${id}`} title={title}>
        {title.toLowerCase().includes(sought.toLowerCase()) ? <Marked text={title} sought={sought} /> : title}
      </Link>
      {depth > 0 && parent?.guessed && <Chip title="The calls do not prove that it belongs here">guessed</Chip>}
      {depth === 0 && isLive(family, now) && (
        <Chip tone="good" title={LIVE_MEANS}>
          live
        </Chip>
      )}
      <span className="line row-actions">
        <IconButton
          icon={Pencil}
          className="quiet"
          label={`Rename ${title}`}
          onClick={() => actions.rename(conversation)}
        />
        <IconButton
          icon={Trash2}
          className="quiet"
          label={`Delete ${title}`}
          onClick={() => actions.remove(conversation)}
        />
      </span>
    </div>
  );
}

/** A conversation's row, and the row of its excerpts. */
export function ListRow(props: RowProps): ReactNode {
  const { line, sought, now, actions } = props;
  const { conversation } = line.family;
  const { id, title, project, turns } = conversation;
  const totals = TOTALS.known.use().get(id)?.value;
  const sizes = SIZES.known.use().get(id)?.value;
  const activeAt = instantOf(line.family);
  const open = (): void => actions.setOpen(id, true);
  const isTop = line.depth === 0;
  return (
    <>
      <tr>
        <td>
          {isTop && (
            <input
              type="checkbox"
              aria-label={`Select ${title}`}
              checked={actions.selection.has(id)}
              readOnly
              onClick={({ shiftKey }) => actions.selection.toggle(id, shiftKey)}
            />
          )}
        </td>
        <th scope="row">
          <TitleCell {...props} />
        </th>
        <td className="clip column-agent">
          {isTop ? sourceWords(conversation) : capitalised(childWord(conversation))}
        </td>
        <td className="clip column-project" title={project}>
          {isTop && project && projectName(project)}
        </td>
        <td className="column-context">{sizes && <Sparkline sizes={sizes} />}</td>
        <td className="column-peak" title={totals?.window ? `The window holds ${figure(totals.window)}` : undefined}>
          {totals?.peak ? roughly(totals.peak) : null}
        </td>
        <td className="column-turns">{figure(turns)}</td>
        <td className="column-requests">{totals && figure(totals.requests)}</td>
        <td className="column-cost">{totals && <Cost totals={totals} />}</td>
        <td className="column-findings">
          <ConcernChips line={line} onOpen={open} />
        </td>
        <td className="muted column-active">
          <time title={WHEN.format(activeAt)}>{whenWords(activeAt, now)}</time>
        </td>
      </tr>
      {line.hits.length > 0 && (
        <tr>
          <td />
          <td colSpan={10}>
            <Hits line={line} sought={sought} onOpen={open} />
          </td>
        </tr>
      )}
    </>
  );
}
