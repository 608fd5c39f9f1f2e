// Where the boxes go, row by row, when one of them fills the width. A cell is a box with its row,
// x and width in pixels.

const NARROWEST_PX = 0.5;
const CELLS_AHEAD = 5000; // Laid out unasked, so that most graphs know their height at once.

class Layout {
  constructor(focus, width) {
    this.focus = focus;
    this.scale = width / focus.width;
    this.rows = focus.trail.map((box, row) => [{ box, row, x: 0, width }]);
    this.focusRow = this.rows.length - 1;
    this.cellCount = 0;
    this.isComplete = false;
  }

  /** Lays out at least `count` rows, if there are so many. */
  reach(count) {
    while (!this.isComplete && (this.rows.length < count || this.cellCount < CELLS_AHEAD)) {
      const row = [];
      for (const cell of this.rows[this.rows.length - 1]) {
        if (!cell.box.isGroup || cell.box === this.focus)
          this.placeChildren(cell, row);
      }
      this.cellCount += row.length;
      if (row.length)
        this.rows.push(row);
      else
        this.isComplete = true;
    }
  }

  placeChildren(cell, row) {
    const { children } = cell.box;
    let { x } = cell;

    for (let index = 0; index < children.length; index++) {
      // A zoomed group shows its members however narrow they are, or zooming would get nowhere.
      const isNarrow = children[index].width * this.scale < NARROWEST_PX &&
        !(cell.box.isGroup && index < cell.width / NARROWEST_PX);
      const box = isNarrow ? cell.box.groupFrom(index) : children[index];
      const width = box.width * this.scale;

      if (!isNarrow || width >= NARROWEST_PX)
        row.push({ box, row: cell.row + 1, x, width });
      if (isNarrow)
        return;
      x += width;
    }
  }

  cellAt(row, x) {
    this.reach(row + 1);
    return this.rows[row]?.find(cell => x >= cell.x && x < cell.x + cell.width);
  }

  /** The next cell in the direction of an arrow key, if there is one. */
  neighbour(cell, key) {
    const row = this.rows[cell.row];

    switch (key) {
    case 'ArrowLeft':
      return row[row.indexOf(cell) - 1];
    case 'ArrowRight':
      return row[row.indexOf(cell) + 1];
    case 'ArrowUp':
      return this.cellAt(cell.row - 1, cell.x + cell.width / 2);
    default:
      this.reach(cell.row + 2);
      return this.rows[cell.row + 1]?.find(
        below => below.x >= cell.x && below.x + below.width / 2 < cell.x + cell.width);
    }
  }

  /** The cells of the functions that have a flag, the widest first. */
  matching(flags) {
    this.reach(Infinity);
    return this.rows.flat().filter(cell => cell.box.matches(flags))
      .sort((a, b) => b.width - a.width);
  }
}
