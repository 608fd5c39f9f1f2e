// The page's state, which the address keeps so that a link shows the same, and what follows from it.

/** The state that the address asks for, as far as this profile has it. */
function stateFromAddress(profile) {
  const asked = new URLSearchParams(location.hash.slice(1));
  const index = (key, list, otherwise) => {
    const number = Number.parseInt(asked.get(key), 10);
    return number >= 0 && number < list.length ? number : otherwise;
  };
  const process = index('process', profile.processes, ANY);
  const thread = index('thread', profile.threads, ANY);

  return {
    view: VIEWS.has(asked.get('view')) ? asked.get('view') : 'flame',
    column: index('column', profile.columns, profile.shown),
    process,
    thread: process === ANY || profile.threads[thread]?.process === process ? thread : ANY,
    search: asked.get('search') ?? '',
  };
}

function saveInAddress(state) {
  const parts = Object.entries(state).filter(([, value]) => value !== ANY && value !== '');

  try {
    history.replaceState(null, '', `#${new URLSearchParams(parts)}`);
  } catch (error) {
    if (error.name !== 'SecurityError') // In a sandboxed frame the address cannot change.
      throw error;
  }
}

class App {
  constructor(profile) {
    const prefersDark = matchMedia('(prefers-color-scheme: dark)');

    this.profile = profile;
    this.state = {};
    this.toolbar = new Toolbar(profile, part => this.change(part));
    this.graph = new Graph(showDetails, () => this.showReset());
    this.table = new FunctionTable(name => this.highlight(name));

    byId('reset').addEventListener('click', () => this.graph.zoom(this.tree.root));
    byId('theme').addEventListener('click', () => this.toggleTheme());
    byId('open-help').addEventListener('click', () => byId('help').showModal());
    byId('close-help').addEventListener('click', () => byId('help').close());
    prefersDark.addEventListener('change', () => this.setTheme(prefersDark.matches));
    addEventListener('hashchange', () => this.setState(stateFromAddress(profile)));
    addEventListener('keydown', event => this.onKey(event));

    this.usePalette(prefersDark.matches);
    this.setState(stateFromAddress(profile));
  }

  usePalette(isDark) {
    this.isDark = isDark;
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    this.palette = new Palette(document.documentElement.dataset.theme, this.profile);
    fill(byId('legend'),
         this.palette.legend.map(([colour, label]) => element('span', '', swatch(colour), label)));
  }

  setTheme(isDark) {
    this.usePalette(isDark);
    this.showView();
  }

  toggleTheme() {
    this.setTheme(!this.isDark);
  }

  change(part) {
    this.setState({ ...this.state, ...part });
    saveInAddress(this.state);
  }

  setState(state) {
    const changed = key => state[key] !== this.state[key];

    if (['column', 'process', 'thread'].some(changed)) {
      this.selection = new Selection(this.profile, state.column, state.process, state.thread);
      showHeader(this.selection, state.column);
      showHottest(this.selection, name => this.highlight(name));
    }
    if (changed('search'))
      this.matches = state.search ? this.profile.search(state.search) : null;
    this.state = state;
    this.toolbar.show(state);
    this.toolbar.showMatched(this.selection, this.matches);
    this.showView();
  }

  showView() {
    const { selection, state } = this;
    const isInverted = state.view === 'inverted';

    this.hasGraph = !selection.isEmpty && state.view !== 'functions';
    byId('graph').hidden = !this.hasGraph;
    byId('hottest').hidden = !this.hasGraph;
    byId('functions').hidden = selection.isEmpty || this.hasGraph;
    byId('empty').hidden = !selection.isEmpty;
    showDetails(null);
    if (selection.isEmpty) {
      this.explainEmptiness();
    } else if (this.hasGraph) {
      if (this.tree?.selection !== selection || this.tree.isInverted !== isInverted)
        this.tree = new BoxTree(selection, isInverted);
      this.graph.show(this.tree, this.palette, this.matches);
    } else {
      this.table.show(selection, this.palette, this.matches);
    }
    this.showReset();
  }

  showReset() {
    byId('reset').disabled = !this.hasGraph || !this.graph.isZoomed;
  }

  explainEmptiness() {
    const { profile, selection, state: { process, thread } } = this;
    const origin = profile.threads[thread] ?? profile.processes[process];
    const who = origin ? `${thread === ANY ? 'Process' : 'Thread'} ${origin.name}` : 'The profile';
    // From the last, as wall time says more than a count of samples.
    const column = [...profile.columns.keys()].reverse()
      .find(other => !new Selection(profile, other, process, thread).isEmpty);
    const other = profile.columns[column];
    let why = `${who} has no ${other ? selection.column.label : 'samples'}.`;

    if (selection.hasNegatives)
      why = `${who} has only negative values, which a flame graph cannot show.`;
    else if (other && selection.column.name === 'cpu')
      why = `${who} used no CPU time: it was waiting throughout.`;
    byId('why').textContent = why;
    byId('remedy').hidden = !other;
    byId('remedy').textContent = `Show ${other?.label}`;
    byId('remedy').onclick = () => this.change({ column });
  }

  /** Marks one function in the graph or, if it is marked already, none. */
  highlight(name) {
    const search = `^${literalPattern(name)}$`;

    if (this.hasGraph)
      this.change({ search: search === this.state.search ? '' : search });
    else
      this.change({ search, view: 'flame' });
  }

  onKey(event) {
    const { key, target } = event;

    if (event.ctrlKey || event.metaKey || event.altKey || byId('help').open)
      return;
    if (target === byId('search') ? this.pressInSearch(key) : this.press(key, target))
      event.preventDefault();
  }

  pressInSearch(key) {
    if (key === 'Escape')
      this.change({ search: '' });
    else if (key !== 'Enter')
      return false;
    else if (this.hasGraph)
      this.graph.goToNextMatch();
    byId('search').blur();
    return true;
  }

  /** Returns whether the key meant something. */
  press(key, target) {
    const view = [...VIEWS.keys()][Number(key) - 1];

    if (target.tagName === 'SELECT' || (target.tagName === 'BUTTON' && key === 'Enter'))
      return false;
    if (view)
      this.change({ view });
    else if (key === '/')
      byId('search').select();
    else if (key === 'v')
      this.change({ column: (this.state.column + 1) % this.profile.columns.length });
    else if (key === 'd')
      this.toggleTheme();
    else if (key === '?')
      byId('help').showModal();
    else if (key === 'Escape' && !byId('reset').disabled)
      this.graph.zoom(this.tree.root);
    else if (key === 'Escape')
      this.change({ search: '' });
    else if (this.hasGraph && this.graph.press(key))
      byId('graph').focus({ preventScroll: true });
    else
      return false;
    return true;
  }
}

new App(new Profile(JSON.parse(byId('data').textContent)));
