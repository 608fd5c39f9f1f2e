// What is said of the box that is pointed at: a tooltip for the mouse, and the status line.

const LONGEST_NAME_SHOWN = 600;
const TOOLTIP_GAP_PX = 14;

/** The parts of one line about a value. */
function valueParts(label, pair, selection) {
  const amount = side => amountText(pair[side], selection.column);

  if (!selection.profile.isDiff)
    return [`${label} `, element('b', '', shareText(selection.share(pair))), `, ${amount('after')}`];

  const change = selection.change(pair);
  return [`${label} `, element('b', changeClass(change), changeText(change)),
          `, ${amount('before')} → ${amount('after')}`];
}

function placeTexts({ places }, isBrief) {
  return places.slice(0, isBrief ? 1 : undefined).map(({ frame: { file, line }, share }) =>
    (isBrief ? baseName(file) : file) + (line ? `:${line}` : '') +
    (places.length > 1 ? ` (${shareText(share)})` : ''));
}

function detailLines(box, isBrief) {
  const { selection, isInverted } = box.tree;
  const isCut = box.name.length > LONGEST_NAME_SHOWN;
  const lines = [
    element('div', 'name', box.name.slice(0, LONGEST_NAME_SHOWN), isCut ? '…' : ''),
    element('div', '', ...valueParts(isInverted && box.parent ? 'Own' : 'Total', box, selection)),
  ];

  if (!box.frame)
    return lines;
  if (!isInverted)
    lines.push(element('div', '', ...valueParts('Own', box.own, selection)));
  for (const text of placeTexts(box, isBrief))
    lines.push(element('div', 'faint', text));
  lines.push(element('div', 'faint', [box.frame.style, box.frame.module].filter(Boolean).join(', ')));
  return lines;
}

function placeTooltip(tooltip, { clientX, clientY }) {
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const x = Math.min(clientX + TOOLTIP_GAP_PX, document.documentElement.clientWidth - width - 8);
  const fitsBelow = clientY + TOOLTIP_GAP_PX + height < innerHeight;
  const y = fitsBelow ? clientY + TOOLTIP_GAP_PX : clientY - TOOLTIP_GAP_PX - height;

  tooltip.style.transform = `translate(${Math.max(x, 0)}px, ${Math.max(y, 0)}px)`;
}

function showDetails(box, mouseEvent) {
  const tooltip = byId('tooltip');
  const lines = box ? detailLines(box, !mouseEvent) : [];

  byId('status').textContent = mouseEvent ? '' : lines.map(line => line.textContent).join(' · ');
  tooltip.hidden = !box || !mouseEvent;
  if (!tooltip.hidden) {
    fill(tooltip, lines);
    placeTooltip(tooltip, mouseEvent);
  }
}
