// The controls that choose the view, the column, the process, the thread and the search.

const VIEWS = new Map([
  ['flame', 'Flame graph'], ['inverted', 'Inverted'], ['functions', 'Functions'],
]);

class Toolbar {
  /** onChange(part) is called with the part of the state that a control changes. */
  constructor(profile, onChange) {
    this.profile = profile;
    fill(byId('views'), [...VIEWS].map(([view, label]) => button(() => onChange({ view }), label)));
    fill(byId('columns'), profile.columns.map(({ label }, column) =>
      button(() => onChange({ column }), capitalised(label))));
    byId('columns').hidden = profile.columns.length < 2;
    byId('process').hidden = profile.processes.length < 2;
    byId('thread').hidden = profile.threads.length < 2;
    byId('process').addEventListener('change', ({ target }) =>
      onChange({ process: Number(target.value), thread: ANY }));
    byId('thread').addEventListener('change', ({ target }) =>
      onChange({ thread: Number(target.value) }));
    byId('search').addEventListener('input', ({ target }) => onChange({ search: target.value }));
  }

  show(state) {
    const press = (id, pressed) => [...byId(id).children].forEach(
      (each, index) => each.setAttribute('aria-pressed', index === pressed));
    const listed = `${state.column} ${state.process}`;

    press('views', [...VIEWS.keys()].indexOf(state.view));
    press('columns', state.column);
    if (listed !== this.listed)
      this.listOrigins(state);
    this.listed = listed;
    byId('process').value = state.process;
    byId('thread').value = state.thread;
    byId('search').value = state.search;
  }

  /** The busiest first, each with its value. */
  listOrigins({ column, process }) {
    const { profile } = this;
    const totals = profile.threadTotals(profile.after, column);
    const threads = profile.threads.map((each, index) => ({ ...each, index, total: totals[index] }));
    const processes = profile.processes.map((each, index) => ({ ...each, index, total: 0 }));
    const option = ({ name, index, total }) =>
      new Option(`${name}: ${amountText(total, profile.columns[column])}`, index);
    const list = (id, all, items) => fill(byId(id), [
      new Option(all, ANY), ...items.sort((a, b) => b.total - a.total).map(option),
    ]);

    for (const thread of threads)
      processes[thread.process].total += thread.total;
    list('process', 'All processes', processes);
    list('thread', 'All threads', threads.filter(each => process === ANY || each.process === process));
  }

  /** `matches` may be null. */
  showMatched(selection, matches) {
    let text = '';

    if (matches) {
      const matched = selection.matched(matches);
      const sides = selection.profile.isDiff ? SIDES : ['after'];
      const shares = sides.map(side => shareText(selection.share(matched, side)));
      text = matched.before || matched.after ? `${shares.join(' → ')} matched` : 'No match';
    }
    byId('matched').textContent = text;
  }
}
