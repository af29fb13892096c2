import { allPages, type Bookmark, type BookmarkInput } from "@context-lab/core";
import {
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import { overviewKey } from "../data/queries.ts";
import { usePlatform } from "../platform.ts";

/** Under the overview's key, so that a change by another process refreshes them too. */
const bookmarksKey = (id: string): string[] => [...overviewKey(id), "bookmarks"];

export function useBookmarks(id: string): UseQueryResult<Bookmark[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: bookmarksKey(id),
    queryFn: () => allPages((after) => source.call("listBookmarks", { id, query: { after } })),
  });
}

/** Null removes the request's bookmark. */
export function useSetBookmark(conversation: string, id: string): UseMutationResult<void, Error, BookmarkInput | null> {
  const { source } = usePlatform();
  const client = useQueryClient();
  return useMutation({
    async mutationFn(body) {
      await (body ? source.call("saveBookmark", { id, body }) : source.call("deleteBookmark", { id }));
      await client.invalidateQueries({ queryKey: bookmarksKey(conversation) });
    },
  });
}
