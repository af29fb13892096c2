import { useEffect, useEffectEvent, useRef, useState } from "react";

const NEAR_END_PX = 48;

export interface Follow {
  /** Events that arrived while the list was scrolled away from its end. */
  unseen: number;
  onScroll(element: HTMLElement): void;
}

/** Scrolls along with new events, but only while the reader is at the end, or has just sent a prompt. */
export function useFollow(events: number, sent: number, scrollToEnd: () => void): Follow {
  const atEnd = useRef(true);
  const lastTop = useRef(0);
  const [seen, setSeen] = useState(events);
  const follow = useEffectEvent(scrollToEnd);
  const answered = useRef(sent);
  useEffect(() => {
    atEnd.current ||= answered.current !== sent;
    answered.current = sent;
    if (!atEnd.current) return;
    follow();
    setSeen(events);
  }, [events, sent]);
  return {
    unseen: atEnd.current ? 0 : events - seen,
    onScroll({ scrollTop, scrollHeight, clientHeight }) {
      const near = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      // Growing content also moves the end away. Only scrolling up means that the reader has left it.
      if (near || scrollTop < lastTop.current) atEnd.current = near;
      lastTop.current = scrollTop;
      if (near) setSeen(events);
    },
  };
}
