// The profile that page_data.c wrote. Its long lists are flat, with these numbers for each item,
// where a string is an index into `strings`:
//   processes  name
//   threads    name, process
//   frames     function, name, module, file, line, style
//   nodes      how far back the caller's node is, frame; node 0 is the root and is not listed
//   samples    node, thread, then a value for each column; in `after`, and in a diff in `before`

const ROOT = 0;
const ANY = -1;

class Profile {
  constructor(data) {
    const strings = data.strings.map(printable);

    this.shown = data.shown;
    this.columns = data.columns.map(column => (
      { ...column, label: printable(column.label), unit: printable(column.unit) }));
    this.after = data.after;
    this.before = data.before;
    this.isDiff = Boolean(data.before);
    this.processes = data.processes.map(name => ({ name: strings[name] }));
    this.threadCount = data.thread_count; // Without those that only stand for threads.
    this.threads = [];
    for (let at = 0; at < data.threads.length; at += 2)
      this.threads.push({ name: strings[data.threads[at]], process: data.threads[at + 1] });
    this.readFrames(data.frames, strings, data.styles);
    this.readNodes(data.nodes);
    this.markOutermostCalls();
  }

  readFrames(numbers, strings, styles) {
    this.frames = [];
    this.functions = [];
    this.styles = new Set();
    for (let at = 0; at < numbers.length; at += 6) {
      const frame = {
        fn: numbers[at],
        name: strings[numbers[at + 1]],
        module: strings[numbers[at + 2]],
        file: strings[numbers[at + 3]],
        line: numbers[at + 4],
        style: styles[numbers[at + 5]],
      };
      this.frames.push(frame);
      this.functions[frame.fn] ??= frame;
      this.styles.add(frame.style);
    }
  }

  readNodes(numbers) {
    this.nodeCount = numbers.length / 2 + 1;
    for (const name of ['parent', 'frame', 'fn', 'depth', 'firstChild', 'nextSibling'])
      this[name] = new Int32Array(this.nodeCount);
    for (let node = 1; node < this.nodeCount; node++) {
      const parent = node - numbers[2 * node - 2];
      this.parent[node] = parent;
      this.frame[node] = numbers[2 * node - 1];
      this.fn[node] = this.frames[this.frame[node]].fn;
      this.depth[node] = this.depth[parent] + 1;
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
  }

  /** Finds the nodes whose function is not also among their callers: recursion counts once. */
  markOutermostCalls() {
    const active = new Int32Array(this.functions.length);

    this.isOutermost = new Uint8Array(this.nodeCount);
    for (let node = this.firstChild[ROOT]; node !== ROOT;) {
      this.isOutermost[node] = active[this.fn[node]]++ === 0;
      let next = this.firstChild[node];
      for (; next === ROOT && node !== ROOT; node = this.parent[node]) {
        active[this.fn[node]]--;
        next = this.nextSibling[node];
      }
      node = next;
    }
  }

  /** Calls visit(node, thread, value) for each sample of `after` or `before`. */
  eachSample(side, column, visit) {
    const numbers = side?.samples ?? [];
    for (let at = 0; at < numbers.length; at += 2 + this.columns.length)
      visit(numbers[at], numbers[at + 1], numbers[at + 2 + column]);
  }

  threadTotals(side, column) {
    const totals = new Float64Array(this.threads.length);
    this.eachSample(side, column, (node, thread, value) => { totals[thread] += value; });
    return totals;
  }

  /** A flag for each function. Text that is not a regular expression is taken as it is. */
  search(text) {
    const flags = text === text.toLowerCase() ? 'i' : '';
    const patterns = [new RegExp(literalPattern(text), flags)];
    try {
      patterns.push(new RegExp(text, flags));
    } catch (error) {
      if (!(error instanceof SyntaxError))
        throw error;
    }
    return Uint8Array.from(this.functions, fn => patterns.some(pattern => pattern.test(fn.name)));
  }
}

function literalPattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
