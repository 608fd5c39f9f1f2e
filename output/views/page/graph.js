// The flame graph: draws the rows that are in view on a canvas, and follows the mouse and the keys.

const ROW_PX = 22;
const MARGIN_PX = 8;
const TEXT_INSET_PX = 5;

class Graph {
  /** onPoint(box, mouseEvent) tells which box is pointed at; either may be missing. */
  constructor(onPoint, onZoom) {
    this.view = byId('graph');
    this.canvas = byId('canvas');
    this.context = this.canvas.getContext('2d');
    this.onPoint = onPoint;
    this.onZoom = onZoom;
    this.focus = null;
    this.layout = null;
    this.cursor = null;

    this.view.addEventListener('scroll', () => this.draw());
    this.canvas.addEventListener('mousemove', event => this.point(this.cellUnder(event), event));
    this.canvas.addEventListener('mouseleave', () => this.point(null));
    this.canvas.addEventListener('click', event => this.zoom(this.cellUnder(event)?.box));
    new ResizeObserver(() => {
      if (this.view.clientWidth !== this.width || this.view.clientHeight !== this.height)
        this.resize();
    }).observe(this.view);
  }

  get isZoomed() {
    return Boolean(this.focus?.parent);
  }

  /** A new tree keeps the zoom as far as it can. `matches` may be null. */
  show(tree, palette, matches) {
    const earlier = this.focus?.tree;

    this.palette = palette;
    this.matches = matches;
    if (tree === earlier) {
      this.resize();
    } else if (earlier?.isInverted === tree.isInverted) {
      this.zoom(tree.counterpart(this.focus));
    } else {
      this.view.scrollTop = 0;
      this.zoom(tree.root);
    }
  }

  zoom(box) {
    if (!box)
      return;
    this.focus = box;
    this.layout = null;
    this.resize();
    this.onZoom();
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.view;

    if (!this.focus || width <= 2 * MARGIN_PX)
      return;
    if (!this.layout || width !== this.width) {
      this.layout = new Layout(this.focus, width - 2 * MARGIN_PX);
      this.point(null);
    }
    this.width = width;
    this.height = height;
    this.ratio = devicePixelRatio;
    this.canvas.width = Math.round(width * this.ratio);
    this.canvas.height = Math.round(height * this.ratio);
    this.canvas.style.width = `${width}px`;
    this.canvas.style.height = `${height}px`;
    this.draw();
  }

  cellUnder({ offsetX, offsetY }) {
    const row = Math.floor((offsetY + this.view.scrollTop - MARGIN_PX) / ROW_PX);
    return this.layout.cellAt(row, offsetX - MARGIN_PX);
  }

  point(cell, event) {
    const outline = byId('cursor');

    this.cursor = cell;
    this.canvas.style.cursor = cell ? 'pointer' : '';
    outline.hidden = !cell;
    if (cell) {
      outline.style.inset = `${MARGIN_PX + cell.row * ROW_PX}px auto auto ${MARGIN_PX + cell.x}px`;
      outline.style.width = `${Math.max(cell.width - 1, 1)}px`;
      outline.style.height = `${ROW_PX - 1}px`;
    }
    this.onPoint(cell?.box, event);
  }

  /** Points at a cell and brings it into view. */
  goTo(cell) {
    if (!cell)
      return;
    this.setExtent(); // The cell may be in a row that is new.
    const top = cell.row * ROW_PX;
    const lowest = top + ROW_PX + 2 * MARGIN_PX - this.height;
    this.view.scrollTop = Math.min(Math.max(this.view.scrollTop, lowest), top);
    this.point(cell);
  }

  goToFocus() {
    this.goTo(this.layout.rows[this.layout.focusRow][0]);
  }

  goToNextMatch() {
    const cells = this.matches ? this.layout.matching(this.matches) : [];
    this.goTo(cells[(cells.indexOf(this.cursor) + 1) % cells.length]);
  }

  /** Returns whether the key means something here. */
  press(key) {
    if (key.startsWith('Arrow') && this.cursor) {
      this.goTo(this.layout.neighbour(this.cursor, key));
    } else if (key.startsWith('Arrow')) {
      this.goToFocus();
    } else if (key === 'Enter' || key === 'Backspace') {
      this.zoom(key === 'Enter' ? this.cursor?.box : this.focus.parent);
      this.goToFocus();
    } else if (key === 'n') {
      this.goToNextMatch();
    } else {
      return false;
    }
    return true;
  }

  /** Makes the view scroll as far as there are rows. */
  setExtent() {
    const { layout, view } = this;

    layout.reach((view.scrollTop + this.height) / ROW_PX + 1);
    const rows = Math.max(layout.rows.length,
                          layout.isComplete ? 0 : this.focus.tree.selection.depth + 1);
    byId('extent').style.height = `${rows * ROW_PX + 2 * MARGIN_PX}px`;
  }

  draw() {
    if (!this.layout)
      return;
    this.setExtent();

    const { context } = this;
    const top = this.view.scrollTop - MARGIN_PX;
    const rows = this.layout.rows.slice(Math.max(top / ROW_PX, 0), (top + this.height) / ROW_PX + 1);

    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.translate(MARGIN_PX, -Math.round(top));
    context.font = `12px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = 'middle';
    for (const row of rows)
      row.forEach(cell => this.drawCell(cell));
  }

  drawCell(cell) {
    const { context, palette, matches } = this;
    const isFound = Boolean(matches) && cell.box.matches(matches);
    const isFaded = matches ? !isFound : cell.row < this.layout.focusRow;
    const snap = x => Math.round(x * this.ratio) / this.ratio;
    const x = snap(cell.x);
    const y = cell.row * ROW_PX;
    const width = snap(cell.x + cell.width) - x - (cell.width > 3 ? 1 : 0);

    if (width <= 0 && !isFound)
      return;
    context.globalAlpha = isFaded ? 0.32 : 1;
    context.fillStyle = isFound && !palette.profile.isDiff ? palette.found : palette.ofBox(cell.box);
    if (width > 6 && context.roundRect) {
      context.beginPath();
      context.roundRect(x, y, width, ROW_PX - 1, 3);
      context.fill();
    } else {
      context.fillRect(x, y, width || 1, ROW_PX - 1);
    }
    if (width > 26) {
      context.globalAlpha = 1;
      context.fillStyle = isFaded ? palette.fadedText : palette.text;
      this.drawLabel(cell.box, x + TEXT_INSET_PX, y + ROW_PX / 2, width - 2 * TEXT_INSET_PX);
    }
  }

  drawLabel(box, x, y, room) {
    const { context } = this;
    const { selection, profile } = box.tree;
    const name = this.fitted(box.name, room);
    const share = profile.isDiff ? changeText(selection.change(box))
      : shareText(selection.share(box));
    const shareX = x + room - context.measureText(share).width;

    context.fillText(name, x, y);
    if (x + context.measureText(name).width + 16 < shareX) {
      context.globalAlpha = 0.7;
      context.fillText(share, shareX, y);
    }
  }

  /** As much of a name as fits. Its qualifiers go first, as neighbours mostly share them. */
  fitted(wholeName, room) {
    const fits = text => text.length < room / 2 && this.context.measureText(text).width <= room;
    const names = shorterNames(wholeName);
    const name = names[names.length - 1].replace(/^…/, '');
    const cut = length => `${name.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…`;
    const fitting = names.find(fits);
    let low = 0;
    let high = name.length;

    if (fitting !== undefined)
      return fitting;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (fits(cut(middle)))
        low = middle;
      else
        high = middle - 1;
    }
    return low > 1 ? cut(low) : '';
  }
}
