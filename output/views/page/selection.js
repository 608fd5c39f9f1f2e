// One column of the chosen threads, summed by node and by function. Every value is a pair:
// `after`, and `before`, which is scaled, and is 0 unless the page is a diff.

const SIDES = ['before', 'after'];

class Selection {
  /** `process` and `thread` may be ANY. */
  constructor(profile, column, process, thread) {
    const isChosen = profile.threads.map((each, index) =>
      (process === ANY || each.process === process) && (thread === ANY || index === thread));

    this.profile = profile;
    this.column = profile.columns[column];
    this.hasNegatives = false;
    this.own = {};
    this.total = {};
    for (const side of SIDES)
      this.sumSide(side, column, isChosen);
    this.whole = { before: this.total.before[ROOT], after: this.total.after[ROOT] };
    this.isEmpty = !this.has(this.total, ROOT);
    this.depth = 0;
    for (let node = 1; node < profile.nodeCount; node++) {
      if (this.has(this.own, node))
        this.depth = Math.max(this.depth, profile.depth[node]);
    }
  }

  sumSide(side, column, isChosen) {
    const { profile } = this;
    const scale = side === 'before' ? this.column.scale : 1;
    const own = new Float64Array(profile.nodeCount);

    profile.eachSample(profile[side], column, (node, thread, value) => {
      if (isChosen[thread] && value > 0)
        own[node] += value * scale;
      this.hasNegatives ||= isChosen[thread] && value < 0;
    });

    const total = own.slice();
    for (let node = profile.nodeCount - 1; node > ROOT; node--)
      total[profile.parent[node]] += total[node];
    this.own[side] = own;
    this.total[side] = total;
  }

  /** `values` is this.own or this.total. */
  has(values, node) {
    return values.after[node] > 0 || values.before[node] > 0;
  }

  share(pair, side = 'after') {
    return pair[side] / (this.whole[side] || 1);
  }

  /** As a share of the whole before, so that the changes of own values add up to the whole's. */
  change(pair) {
    return (pair.after - pair.before) / (this.whole.before || this.whole.after);
  }

  /** The frame, own and total value of each function that has any. */
  get functions() {
    return this.functionRows ??= this.sumFunctions();
  }

  sumFunctions() {
    const { profile } = this;
    const rows = new Map();

    for (let node = 1; node < profile.nodeCount; node++) {
      if (!this.has(this.total, node))
        continue;
      const frame = profile.frames[profile.frame[node]];
      let row = rows.get(frame.fn);
      if (!row) {
        row = { frame, own: { before: 0, after: 0 }, total: { before: 0, after: 0 } };
        rows.set(frame.fn, row);
      }
      if (row.frame.style === 'inlined')
        row.frame = frame; // It is shown as inlined only if it always is.
      addToPair(row.own, this.own, node);
      if (profile.isOutermost[node])
        addToPair(row.total, this.total, node);
    }
    return [...rows.values()];
  }

  /** The value of the stacks that have any of these functions, each stack once. */
  matched(matches) {
    const { profile } = this;
    const isInside = new Uint8Array(profile.nodeCount);
    const sum = { before: 0, after: 0 };

    for (let node = 1; node < profile.nodeCount; node++) {
      isInside[node] = isInside[profile.parent[node]] || matches[profile.fn[node]];
      if (isInside[node])
        addToPair(sum, this.own, node);
    }
    return sum;
  }
}

function addToPair(pair, values, node) {
  pair.before += values.before[node];
  pair.after += values.after[node];
}
