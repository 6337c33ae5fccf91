// page.js: the report as a whole, and the choice among its variants.
/* global html, pageData, readRuns, comparison, headline, groupsCard, idlenessCard, localityCard,
   waitsCard, realismCard, machinesCard, figuresCard */

const CARDS = [headline, groupsCard, idlenessCard, localityCard, waitsCard, realismCard,
    machinesCard, figuresCard];

function runArticle(run) {
    return html('article.stack', {}, run.label !== '' && html('h2.print-only', {}, run.label),
        CARDS.map(draw => draw(run)));
}

// The address says which variant shows, as "#2", so that a link can name one. Paper gets them all.
function variantChooser(runs) {
    const shown = html('main.stack');
    const buttons = runs.map(({label}) => html('button.name', {title: label}, label));
    const show = () => {
        const named = Number(location.hash.slice(1)) - 1;
        const chosen = runs[named] ? named : 0;
        buttons.forEach((button, index) => button.setAttribute('aria-pressed', index === chosen));
        shown.replaceChildren(runArticle(runs[chosen]));
    };
    buttons.forEach((button, index) => button.addEventListener('click', () => {
        history.replaceState(null, '', `#${index + 1}`);
        show();
    }));
    addEventListener('hashchange', show);
    addEventListener('beforeprint', () => shown.replaceChildren(...runs.map(runArticle)));
    addEventListener('afterprint', show);
    show();
    return [html('nav.tabs', {'aria-label': 'Variants'}, buttons), shown];
}

function drawReport(runs) {
    const [first] = runs;
    document.title = `${document.title}: ${first.description}`;
    document.body.append(
        html('header.brand', {}, html('b', {}, 'croft'), ' ', html('bdi', {}, first.description)),
        ...runs.length > 1 ? [comparison(runs), ...variantChooser(runs)] :
            [html('main', {}, runArticle(first))]);
}

drawReport(readRuns(pageData()));
