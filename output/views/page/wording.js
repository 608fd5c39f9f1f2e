// Values and names as text for people, as sampler's own text has them.

const NS_PER_UNIT = new Map([
  ['nanoseconds', 1], ['microseconds', 1e3], ['milliseconds', 1e6], ['seconds', 1e9],
]);
const WHOLE_NUMBERS = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const UNPRINTABLE = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** Shows control characters and direction overrides, which would otherwise disguise a name. */
function printable(text) {
  return text.replace(UNPRINTABLE, character => {
    const digits = character.charCodeAt(0).toString(16);
    return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, '0')}`;
  });
}

function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function countText(count, one, many = `${one}s`) {
  return `${WHOLE_NUMBERS.format(count)} ${count === 1 ? one : many}`;
}

/** `steps` has pairs of a size and its unit, the largest first. */
function steppedText(amount, steps) {
  const [size, unit] = steps.find(([step]) => Math.abs(amount) >= step) ?? steps[steps.length - 1];
  const scaled = amount / size;
  return `${scaled.toFixed(size > 1 && Math.abs(scaled) < 100 ? 1 : 0)} ${unit}`;
}

function durationText(ns) {
  const minutes = Math.floor(ns / 60e9);
  if (minutes >= 60)
    return `${Math.floor(minutes / 60)} h ${String(minutes % 60).padStart(2, '0')} min`;
  return ns ? steppedText(ns, [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']]) : '0 s';
}

function amountText(amount, column) {
  if (NS_PER_UNIT.has(column.unit))
    return durationText(amount * NS_PER_UNIT.get(column.unit));
  if (column.unit === 'bytes')
    return steppedText(amount, [[1e9, 'GB'], [1e6, 'MB'], [1e3, 'kB'], [1, 'B']]);
  const isCount = column.unit === 'count' || column.unit === '';
  return WHOLE_NUMBERS.format(amount) + (isCount ? '' : ` ${column.unit}`);
}

function shareText(share) {
  return share > 0 && share < 0.0005 ? '<0.1%' : `${(100 * share).toFixed(1)}%`;
}

function changeText(share) {
  if (Math.abs(share) < 1e-9)
    return '=';
  return `${share > 0 ? '+' : '−'}${(100 * Math.abs(share)).toFixed(1)}%`;
}

/** The CSS class for a change. */
function changeClass(share) {
  if (Math.abs(share) < 1e-9)
    return 'faint';
  return share > 0 ? 'grew' : 'shrank';
}

function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** The name, then ever shorter ends of it: "a::B<T>::run" also gives "…B::run" and "…run". */
function shorterNames(name) {
  const plain = name.slice(-2000).replace(/<.*>(?=::)/, '').slice(-200);
  const match = /(?:::|[./])([\w(*)]+(?:::|\.))?([A-Za-z_~<$][^.:/+]*)$/.exec(plain);

  if (!match || /^(so|cold|isra|part|constprop)\b/.test(match[2]))
    return [name];
  return [name, ...(match[1] ? [`…${match[1]}${match[2]}`] : []), `…${match[2]}`];
}
