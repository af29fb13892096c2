import { useSyncExternalStore } from "react";

export interface SharedValue<T> {
  get(): T;
  set(value: T): void;
  /** A hook. */
  use(): T;
}

/** A value that any component can read and any code can set. */
export function sharedValue<T>(initial: T): SharedValue<T> {
  let current = initial;
  const listeners = new Set<() => void>();
  const get = (): T => current;
  const subscribe = (listener: () => void): (() => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    get,
    set(value) {
      current = value;
      for (const listener of listeners) listener();
    },
    use: function useSharedValue() {
      return useSyncExternalStore(subscribe, get);
    },
  };
}
