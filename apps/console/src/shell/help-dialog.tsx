import { Fragment, type ReactNode } from "react";
import { useMatch } from "react-router";
import { usePlatform } from "../platform.ts";
import { Modal, ModalActions } from "../ui/modal.tsx";

const KEYS: [keys: string[], does: string][] = [
  [["j", "k"], "Next and previous row of the history"],
  [["s"], "Select the row's own request"],
  [["w"], "Give the history the whole width, or take it back"],
  [["←", "→"], "Previous and next round"],
  [["[", "]"], "Previous and next round with a mark, such as a compaction or an error"],
  [["+", "-", "0"], "Zoom the timeline in, out, or to the whole conversation"],
  [["Space"], "Tick or untick the row's turn"],
  [["Shift", "Space"], "The same, for the range from the last one changed"],
  [["Enter"], "Show all events of the row's turn, or fold them. On folded steps, show those"],
  [["r"], "Replay with this selection"],
  [["/"], "Trace a fact"],
  [["b"], "Bookmark the round or replay, or edit its note"],
  [["i"], "Go to the prompt; Esc leaves it"],
  [["Esc"], "Close the preview or the replay"],
  [["p"], "In a tour, play or pause. There the arrows step, and Esc leaves"],
  [["?"], "This help"],
];

const LIST_KEYS: typeof KEYS = [
  [["/"], "Search all conversations; Enter goes to the first that is found"],
  [["j", "k"], "Next and previous row. So do ↓ and ↑"],
  [["Home", "End"], "First and last row"],
  [["→", "←"], "Show what is under the row, or fold it"],
  [["Enter"], "Open the conversation"],
  [["x"], "Tick or untick the row"],
  [["Shift", "x"], "The same, for the range from the last one changed"],
  [["Delete"], "Delete those that are ticked, after a question"],
  [["Esc"], "Untick all"],
  [["?"], "This help"],
];

/** An exported page has no prompt, and cannot change its bookmarks. */
const NEED_SERVER = ["b", "i"];

export function HelpDialog({ onClose }: { onClose(): void }): ReactNode {
  const { isFile } = usePlatform();
  const isList = useMatch("/") !== null && !isFile;
  const offered = (isList ? LIST_KEYS : KEYS).filter(([[key = ""]]) => !isFile || !NEED_SERVER.includes(key));
  return (
    <Modal title="Help" onClose={onClose}>
      <p hidden={isList}>
        A turn's <b>chip</b> is a fact about the saved request on screen. Its <b>checkbox</b> is a draft
        {isFile
          ? " for a replay."
          : ". The line above the turns says whether the ticks are for the next Send or for a replay, and each has its own."}
      </p>
      <dl className="facts">
        {offered.map(([keys, does]) => (
          <Fragment key={does}>
            <dt className="line">
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{does}</dd>
          </Fragment>
        ))}
      </dl>
      <ModalActions close="Close" />
    </Modal>
  );
}
