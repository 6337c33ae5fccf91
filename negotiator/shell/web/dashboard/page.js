// page.js: the dashboard as a whole, and how it keeps up with the pool.
/* global html, fetchPool, headline, groupsCard, idlenessCard, machinesCard,
   waitingCard, holdsCard, localityCard, submittersCard, heldCard */

const CARDS = [headline, groupsCard, idlenessCard, machinesCard, waitingCard, holdsCard,
    localityCard, submittersCard, heldCard];

const LEAST_PAUSE_MS = 3000;
const PAUSE_PER_FETCH = 10; // A large pool, or a busy negotiator, is asked less often.

const poolName = html('bdi.name');
const freshness = html('span.freshness', {role: 'status'}, 'Asking the negotiator…');
const board = html('main.board');

// Calls `carry` with the nodes at the same place among those that the selector finds.
function eachPair(old, fresh, selector, carry) {
    const successors = fresh.querySelectorAll(selector);
    old.querySelectorAll(selector).forEach((node, index) =>
        successors[index] && carry(node, successors[index]));
}

// What the reader has unfolded, sorted or scrolled to stays so, and what is selected stays put.
function replaceCard(old, fresh) {
    const selection = getSelection();
    if (!selection.isCollapsed && old.contains(selection.anchorNode))
        return;
    eachPair(old, fresh, 'details', ({open}, details) => {
        details.open = open;
        if (open)
            details.dispatchEvent(new Event('toggle'));
    });
    eachPair(old, fresh, 'thead th', (was, heading) =>
        was.hasAttribute('aria-sort') && heading.click());
    if (old.isEqualNode(fresh) && !fresh.querySelector('.machine-map, .gauge'))
        return;
    old.after(fresh);
    eachPair(old, fresh, '.scrolls', (was, box) => box.scrollTo(was.scrollLeft, was.scrollTop));
    old.remove();
}

function drawBoard(view) {
    const old = [...board.children];
    CARDS.map(draw => draw(view)).forEach((fresh, index) =>
        old[index] ? replaceCard(old[index], fresh) : board.append(fresh));
    poolName.textContent = view.pool.name;
    document.title = `croft: ${view.pool.name}`;
}

function showFreshness(view, isCurrent) {
    const time = view && new Date(1000 * view.pool.time).toLocaleTimeString('en-GB');
    freshness.textContent =
        (isCurrent ? '' : 'The negotiator does not answer. ') + (time ? `As of ${time}` : '');
    freshness.classList.toggle('alarming', !isCurrent);
    board.classList.toggle('stale', !isCurrent);
}

function whenSeen() {
    return document.hidden && new Promise(resume =>
        document.addEventListener('visibilitychange', resume, {once: true}));
}

async function follow(shown) {
    const began = performance.now();
    const view = await fetchPool(shown).catch(() => null);
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_PER_FETCH * (performance.now() - began));
    setTimeout(async () => {
        await whenSeen();
        follow(view || shown);
    }, view ? Math.min(pause, 20 * LEAST_PAUSE_MS) : LEAST_PAUSE_MS);
    if (view && view !== shown)
        drawBoard(view);
    showFreshness(view || shown, view !== null);
}

document.body.append(html('header.brand.banner', {}, html('b', {}, 'croft'), poolName, freshness),
    board);
follow(null);
