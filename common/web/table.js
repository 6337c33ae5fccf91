// table.js: figures in rows, which a click on a heading puts in order.
/* global html */
/* exported table */

function tableRow(columns, row) {
    return html('tr', {}, columns.map(({value, show = String, kind}, index) => index ?
        html('td', {class: kind}, show(value(row), row)) :
        html('th', {scope: 'row'}, show(value(row), row))));
}

// Names from A to Z, and figures from the greatest down to those that are missing.
function compareCells(a, b) {
    if (typeof a === 'string')
        return a.localeCompare(b, 'en', {numeric: true});
    const rank = figure => Number.isFinite(figure) ? figure : -Number.MAX_VALUE;
    return rank(b) - rank(a);
}

// A column is {title, value(row), show(value, row), kind}. The first names the row, and those of
// the kinds 'prose' and 'minor' are left off a narrow screen. A second click on a heading brings
// back the order given. `total` is an optional last row that stays in place.
function table(columns, rows, total) {
    const body = html('tbody');
    const headings = columns.map(({title, kind}) =>
        html('th', {scope: 'col', class: kind}, html('button', {}, title)));
    const fill = ordered => body.replaceChildren(...ordered.map(row => tableRow(columns, row)));

    columns.forEach(({value}, index) => headings[index].addEventListener('click', () => {
        const undoing = headings[index].hasAttribute('aria-sort');
        headings.forEach(heading => heading.removeAttribute('aria-sort'));
        if (!undoing)
            headings[index].setAttribute('aria-sort', index ? 'other' : 'ascending');
        fill(undoing ? rows : [...rows].sort((a, b) => compareCells(value(a), value(b))));
    }));
    fill(rows);
    return html('div.scrolls', {}, html('table', {}, html('thead', {}, html('tr', {}, headings)),
        body, total && html('tfoot', {}, tableRow(columns, total))));
}
