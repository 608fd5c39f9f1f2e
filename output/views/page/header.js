// What was profiled, for how long, and what was lost.

function fact(value, words) {
  return element('span', '', element('b', '', value), ` ${words}`);
}

function sideFacts(profile, side, column) {
  const total = profile.threadTotals(side, column).reduce((sum, value) => sum + value, 0);
  const facts = [fact(amountText(total, profile.columns[column]), profile.columns[column].label)];

  if (side.duration_ns > 0)
    facts.unshift(fact(durationText(side.duration_ns), 'recorded'));
  if (profile.isDiff)
    facts.unshift(fact(side === profile.before ? 'Before' : 'After', printable(side.path)));
  for (const [count, words] of [[profile.processes.length, 'processes'],
    [profile.threadCount, 'threads']]) {
    if (count > 1 && !profile.isDiff)
      facts.push(fact(WHOLE_NUMBERS.format(count), words));
  }
  if (side.start_unix_ns > 0) {
    const start = new Date(side.start_unix_ns / 1e6).toISOString();
    facts.push(element('span', '', `${start.slice(0, 10)} ${start.slice(11, 19)} UTC`));
  }
  return element('div', '', ...facts);
}

function notesOf(selection) {
  const { before, after, isDiff } = selection.profile;
  const earlier = new Set(before?.comments);
  const later = new Set(after.comments);
  const whose = comment => {
    if (!later.has(comment))
      return 'Before';
    return earlier.has(comment) ? 'Both' : 'After';
  };
  const notes = [...new Set([...earlier, ...later])].map(
    comment => `${isDiff ? whose(comment) : 'Note'}: ${printable(comment)}`);

  if (selection.hasNegatives)
    notes.push('Samples with negative values are left out; "sampler report" shows them.');
  return notes;
}

function showHeader(selection, column) {
  const { profile } = selection;
  const sides = profile.isDiff ? [profile.before, profile.after] : [profile.after];
  const titles = new Set(sides.map(side => printable(side.title || side.path) || 'Profile'));
  const title = [...titles].join(' → ');
  const lines = sides.map(side => sideFacts(profile, side, column));

  if (profile.isDiff)
    lines.push(element('div', '', selection.column.scaling));
  document.title = `${title} · sampler`;
  byId('title').textContent = title;
  byId('title').title = title;
  fill(byId('facts'), lines);
  fill(byId('notes'), notesOf(selection).map(note => element('li', '', note)));
}
