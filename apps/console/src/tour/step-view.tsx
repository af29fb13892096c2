import { readingMs } from "@context-lab/api";
import { ChevronLeft, ChevronRight, Pause, Play } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import { useScreen } from "../conversation/screen.ts";
import { Button, IconButton } from "../ui/controls.tsx";
import type { Box } from "./boxes.ts";
import { stepAddress } from "./steps.ts";
import { targetOf } from "./targets.ts";
import { useHighlight } from "./use-highlight.ts";
import type { Tour } from "./use-tour.ts";
import "./tour.css";

/** A longer caption is set smaller. */
const LONG_CHARS = 280;

interface Controls {
  playing: boolean;
  move(by: number): void;
  toggle(): void;
  stop(): void;
  leave(): void;
}

function Spotlight({ boxes }: { boxes: readonly Box[] }): ReactNode {
  const rects = boxes.map(({ left, top, right, bottom }) => (
    <rect key={`${left} ${top} ${bottom}`} x={left} y={top} width={right - left} height={bottom - top} rx={5} />
  ));
  return (
    <svg className="spotlight" aria-hidden="true">
      <mask id="spotlight-holes">
        <rect width="100%" height="100%" fill="white" />
        <g fill="black">{rects}</g>
      </mask>
      <rect className="spotlight-veil" width="100%" height="100%" mask="url(#spotlight-holes)" />
      <g className="spotlight-rings">{rects}</g>
    </svg>
  );
}

export function StepView({
  tour: { kind, steps, number, step },
  playing,
  move,
  toggle,
  stop,
  leave,
}: { tour: Tour } & Controls): ReactNode {
  const turn = useScreen().selected?.turn ?? 0;
  const { boxes, settled } = useHighlight(
    stepAddress(kind, number, step),
    step.tourTargets.map((tourTarget) => targetOf(tourTarget, turn)),
  );
  const isLast = number === steps.length;
  const advance = useEffectEvent(() => (isLast ? stop() : move(1)));
  useEffect(() => {
    const timer = playing && settled ? setTimeout(advance, readingMs(step.say)) : undefined;
    return () => clearTimeout(timer);
  }, [playing, settled, step.say]);
  // The control that started the tour has gone, and would leave the keyboard nowhere.
  const next = useRef<HTMLButtonElement>(null);
  useEffect(() => next.current?.focus(), []);
  return (
    <>
      <Spotlight boxes={boxes} />
      <section
        className="line tour"
        aria-label="Tour"
        data-step={number}
        data-steps={steps.length}
        data-settled={settled}
      >
        <span className="tour-count">{isLast ? "What was real" : `${number} of ${steps.length - 1}`}</span>
        <div className="grow" role="status">
          <p className="tour-caption" data-long={step.say.length > LONG_CHARS}>
            {step.say}
          </p>
          {step.failed && <p className="problem">This step failed: the lab expected that {step.failed}.</p>}
        </div>
        <div className="line tour-controls">
          <Button title="←" disabled={number === 1} onClick={() => move(-1)}>
            <ChevronLeft /> Back
          </Button>
          <IconButton
            icon={playing ? Pause : Play}
            label={playing ? "Pause" : "Autoplay"}
            title="Autoplay (p)"
            onClick={toggle}
          />
          <Button ref={next} className="primary" title="→" onClick={isLast ? leave : () => move(1)}>
            {isLast ? "Finish" : "Next"} <ChevronRight />
          </Button>
          <Button title="Experiment by hand from here (Esc)" onClick={leave}>
            Leave
          </Button>
        </div>
      </section>
    </>
  );
}
