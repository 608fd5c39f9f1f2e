// The sortable table of functions, and the short list of the hottest beside the graph.

const ROWS_AT_A_TIME = 200;
const HOTTEST_SHOWN = 16;
const HOTTEST_NAME_LENGTH = 24;

function whereText({ module, file }) {
  return [baseName(file), module].filter(Boolean).join(', ');
}

/** A column has a heading, key(row) to sort by and cell(row). `part` is 'own' or 'total'. */
function valueColumns(selection, part) {
  const heading = capitalised(part);
  const amountColumn = (label, side) => ({
    heading: label,
    key: row => row[part][side],
    cell: row => element('td', 'faint', amountText(row[part][side], selection.column)),
  });
  const share = row => selection.share(row[part]);
  const change = row => selection.change(row[part]);

  if (!selection.profile.isDiff) {
    const cell = row => withBar(element('td', '', shareText(share(row))), share(row));
    return [{ heading: `${heading} %`, key: share, cell }, amountColumn(heading, 'after')];
  }

  const cell = row => element('td', changeClass(change(row)), changeText(change(row)));
  return [{ heading: `${heading} ±`, key: row => Math.abs(change(row)), cell },
          amountColumn('before', 'before'), amountColumn('after', 'after')];
}

/** Ties go by name. */
function sortedRows(rows, key, isAscending) {
  const compare = (a, b) => (a > b) - (a < b);

  return rows.map(row => ({ row, key: key(row) }))
    .sort((a, b) => (isAscending ? compare(a.key, b.key) : compare(b.key, a.key)) ||
                    compare(a.row.frame.name, b.row.frame.name))
    .map(({ row }) => row);
}

class FunctionTable {
  /** onChoose(name) is called when a function is clicked. */
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.sortedBy = 0;
    this.isAscending = false;
    byId('more').addEventListener('click', () => this.addRows());
  }

  /** `matches` may be null. */
  show(selection, palette, matches) {
    const name = ({ frame }) => element('td', 'text', swatch(palette.ofStyle(frame.style)),
                                        button(() => this.onChoose(frame.name), frame.name));

    this.columns = [
      ...valueColumns(selection, 'own'),
      ...valueColumns(selection, 'total'),
      { heading: 'Function', isText: true, key: row => row.frame.name.toLowerCase(), cell: name },
      {
        heading: 'Where',
        isText: true,
        key: row => whereText(row.frame),
        cell: row => element('td', 'text faint', whereText(row.frame)),
      },
    ];
    this.rows = selection.functions.filter(row => !matches || matches[row.frame.fn]);
    fill(byId('headings'), this.columns.map((column, index) =>
      element('th', column.isText ? 'text' : '', button(() => this.sortBy(index), column.heading))));
    this.sort();
  }

  sortBy(index) {
    this.isAscending = index === this.sortedBy ? !this.isAscending : this.columns[index].isText;
    this.sortedBy = index;
    this.sort();
  }

  sort() {
    const headings = [...byId('headings').children];

    headings.forEach(heading => heading.removeAttribute('aria-sort'));
    headings[this.sortedBy].setAttribute('aria-sort', this.isAscending ? 'ascending' : 'descending');
    this.rows = sortedRows(this.rows, this.columns[this.sortedBy].key, this.isAscending);
    fill(byId('rows'), []);
    this.addRows();
  }

  addRows() {
    const body = byId('rows');
    const first = body.childElementCount;

    for (const row of this.rows.slice(first, first + ROWS_AT_A_TIME)) {
      const line = element('tr', '', ...this.columns.map(column => column.cell(row)));
      line.title = `${row.frame.name}\n${row.frame.file}`;
      body.append(line);
    }

    const left = this.rows.length - body.childElementCount;
    byId('more').hidden = !left;
    byId('more').textContent = `Show more (${countText(left, 'function')} left)`;
  }
}

/** The first few that a sort would give, for much less. */
function largestRows(rows, size) {
  let largest = [];

  for (const row of rows) {
    if (size(row) > (largest.length < HOTTEST_SHOWN ? 1e-9 : size(largest[HOTTEST_SHOWN - 1])))
      largest = sortedRows([...largest, row], size, false).slice(0, HOTTEST_SHOWN);
  }
  return largest;
}

function showHottest(selection, onChoose) {
  const { isDiff } = selection.profile;
  const value = row => (isDiff ? selection.change(row.own) : selection.share(row.own));
  const size = row => Math.abs(value(row));
  const rows = largestRows(selection.functions, size);

  byId('hottest-heading').textContent =
    `${isDiff ? 'Change in' : 'Most'} own ${selection.column.label}`;
  fill(byId('hottest-list'), rows.map(row => {
    const figure = isDiff ? element('span', changeClass(value(row)), changeText(value(row)))
      : element('span', '', shareText(value(row)));
    const names = shorterNames(row.frame.name);
    const name = names.find(each => each.length <= HOTTEST_NAME_LENGTH) ?? names.pop();
    const item = button(() => onChoose(row.frame.name), element('span', 'name', name), figure);

    item.title = row.frame.name;
    return withBar(item, isDiff ? 0 : size(row) / size(rows[0]));
  }));
}
