// tooltip.js: details beside the pointer.
/* global html, keyed */
/* exported onHover */

const tooltip = html('div.tooltip', {role: 'tooltip', hidden: ''});

function showTooltip({title, rows}, event) {
    tooltip.replaceChildren(html('strong', {}, title),
        ...rows.map(row => html('div', {}, keyed(row), html('span', {}, row.value))));
    tooltip.hidden = false;
    document.body.append(tooltip);

    const gap = 14;
    const beside = (pointer, size, room) =>
        pointer + gap + size <= room ? pointer + gap : Math.max(0, pointer - gap - size);
    const {clientWidth, clientHeight} = document.documentElement;
    tooltip.style.left = `${beside(event.clientX, tooltip.offsetWidth, clientWidth)}px`;
    tooltip.style.top = `${beside(event.clientY, tooltip.offsetHeight, clientHeight)}px`;
}

function hideTooltip() {
    tooltip.hidden = true;
}

// `describe` is told where the pointer is, as fractions of the node's width and height. It returns
// nothing, or {title, rows} where a row is a legend's key with a `value`. Returns the node.
function onHover(node, describe) {
    const within = (offset, size) => Math.min(Math.max(offset / size, 0), 0.999999);
    const follow = event => {
        const box = node.getBoundingClientRect();
        const details = describe(within(event.clientX - box.left, box.width),
            within(event.clientY - box.top, box.height));
        if (details)
            showTooltip(details, event);
        else
            hideTooltip();
    };
    node.addEventListener('pointerdown', follow);
    node.addEventListener('pointermove', follow);
    node.addEventListener('pointerleave', hideTooltip);
    return node;
}
