// api.js: the pool, as the JSON API gives it.
/* exported fetchPool */

const LISTS = ['groups', 'submitters', 'holds', 'waiting', 'held', 'locality'];

// The path is relative, so that a proxy may serve all this under any prefix.
async function fetchJson(path) {
    const response = await fetch(`api/v1/${path}`);
    if (!response.ok)
        throw new Error(await response.text());
    return response.json();
}

async function fetchAll(list) {
    const pages = [await fetchJson(list)];
    for (let [{next}] = pages; next !== null; next = pages[pages.length - 1].next)
        pages.push(await fetchJson(`${list}?offset=${next}`));
    return pages.flatMap(page => page.items);
}

// The pool's figures, and each list under its name. Returns `known` if there is nothing newer.
async function fetchPool(known) {
    const pool = await fetchJson('pool');
    if (known && known.pool.time === pool.time)
        return known;
    const view = {pool, machines: await fetchAll('machines')};
    for (const list of LISTS)
        view[list] = await fetchAll(list);
    return view;
}
