/** Each page of a listing in turn. The first is fetched with no token, and the last names none. */
export async function* pages<Page>(
  fetchPage: (token?: string) => Promise<Page>,
  tokenOf: (page: Page) => string | null | undefined,
): AsyncGenerator<Page> {
  let token: string | undefined;
  do {
    const page = await fetchPage(token);
    yield page;
    token = tokenOf(page) ?? undefined;
  } while (token);
}
