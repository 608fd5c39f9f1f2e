// Builds elements. Strings only ever become text nodes, so no name in a profile can be markup.

function byId(id) {
  return document.getElementById(id);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className)
    made.className = className;
  made.append(...children);
  return made;
}

function button(onClick, ...children) {
  const made = element('button', '', ...children);
  made.addEventListener('click', onClick);
  return made;
}

function swatch(colour) {
  const made = element('span', 'swatch');
  made.style.background = colour;
  return made;
}

/** Gives an element a background that is filled to this share. */
function withBar(target, share) {
  target.classList.add('bar');
  target.style.setProperty('--share', `${100 * share}%`);
  return target;
}

/** Unlike replaceChildren(...), this takes any number. */
function fill(parent, children) {
  parent.textContent = '';
  for (const child of children)
    parent.append(child);
}
