// The tree that the graph draws. A box merges the profile's nodes of one function, which differ in
// their lines. Children are made when first asked for, so the work follows what is on the screen.

const PLACES_SHOWN = 4;
const MEMBERS_KEPT = 64; // A longer list goes once it is used, or deep recursion would fill memory.

class Box {
  constructor(tree, parent, name) {
    this.tree = tree;
    this.parent = parent;
    this.name = name;
    this.before = 0;
    this.after = 0;
    this.frame = null; // Of its heaviest node. The root and a group have none.
    this.heaviest = 0;
    this.isGroup = false;
    // Pairs of numbers: a node, and the node whose value it carries.
    this.members = [];
    this.madeChildren = null;
    this.madePlaces = null;
  }

  /** In a diff both sides add to the width, so that what came and what went are both in view. */
  get width() {
    return this.before + this.after;
  }

  add(node, source) {
    const { profile, values } = this.tree;
    const width = values.before[source] + values.after[source];

    if (this.members.length)
      this.members.push(node, source);
    else
      this.members = [node, source]; // Most have one, and push() would reserve room for many.
    addToPair(this, values, source);
    if (width > this.heaviest) {
      this.heaviest = width;
      this.frame = profile.frames[profile.frame[node]];
    }
  }

  /** The widest first. */
  get children() {
    if (!this.madeChildren) {
      this.madeChildren = this.tree.childrenOf(this);
      if (this.members.length > MEMBERS_KEPT) {
        this.madePlaces = this.places;
        this.members = null;
      }
    }
    return this.madeChildren;
  }

  /** The few lines of source that have most of its value, each with its share of the box. */
  get places() {
    return this.madePlaces ?? this.findPlaces();
  }

  findPlaces() {
    const { profile, values } = this.tree;
    const widths = new Map();

    for (let at = 0; this.frame && at < this.members.length; at += 2) {
      const frame = profile.frames[profile.frame[this.members[at]]];
      const source = this.members[at + 1];
      if (frame.file)
        widths.set(frame, (widths.get(frame) ?? 0) + values.before[source] + values.after[source]);
    }
    return [...widths].sort((a, b) => b[1] - a[1]).slice(0, PLACES_SHOWN)
      .map(([frame, width]) => ({ frame, share: width / this.width }));
  }

  /** What none of its children has. */
  get own() {
    const rest = side => this.children.reduce((left, child) => left - child[side], this[side]);
    return { before: Math.max(rest('before'), 0), after: Math.max(rest('after'), 0) };
  }

  /** From the root to this box. */
  get trail() {
    const trail = [];
    for (let box = this; box; box = box.parent)
      trail.push(box);
    return trail.reverse();
  }

  /** A box that stands for its children from `first` on, which are too narrow to draw. */
  groupFrom(first) {
    const narrow = this.children.slice(first);
    const group = new Box(this.tree, this.isGroup ? this.parent : this,
                          countText(narrow.length, 'narrow frame'));

    group.isGroup = true;
    group.madeChildren = narrow;
    for (const child of narrow) {
      group.before += child.before;
      group.after += child.after;
    }
    return group;
  }

  matches(flags) {
    if (this.isGroup)
      return this.children.some(child => flags[child.frame.fn]);
    return Boolean(this.frame && flags[this.frame.fn]);
  }
}

class BoxTree {
  /** Inverted, the root's children are the leaves, and theirs the callers. */
  constructor(selection, isInverted) {
    this.selection = selection;
    this.profile = selection.profile;
    this.isInverted = isInverted;
    this.values = isInverted ? selection.own : selection.total;
    this.latestBoxes = new Array(this.profile.functions.length).fill(null); // By function.
    this.root = Object.assign(new Box(this, null, 'all'), selection.whole);
    this.root.members.push(ROOT, ROOT);
  }

  childrenOf(box) {
    const { profile, latestBoxes } = this;
    const children = [];

    this.eachBelow(box, (node, source) => {
      const fn = profile.fn[node];
      if (latestBoxes[fn]?.parent !== box) {
        latestBoxes[fn] = new Box(this, box, profile.functions[fn].name);
        children.push(latestBoxes[fn]);
      }
      latestBoxes[fn].add(node, source);
    });
    return children.sort((a, b) => b.width - a.width || (a.name < b.name ? -1 : 1));
  }

  eachBelow(box, visit) {
    const { profile, selection, values } = this;

    if (this.isInverted && box === this.root) {
      for (let node = 1; node < profile.nodeCount; node++) {
        if (selection.has(values, node))
          visit(node, node);
      }
      return;
    }
    for (let at = 0; at < box.members.length; at += 2) {
      const node = box.members[at];
      if (this.isInverted) {
        if (profile.parent[node] !== ROOT)
          visit(profile.parent[node], box.members[at + 1]);
        continue;
      }
      for (let child = profile.firstChild[node]; child; child = profile.nextSibling[child]) {
        if (selection.has(values, child))
          visit(child, child);
      }
    }
  }

  /** This tree's box that is furthest along the trail of a box from another tree. */
  counterpart(foreign) {
    let box = this.root;

    for (const step of foreign.trail.slice(1)) {
      const next = box.children.find(child => child.frame.fn === step.frame?.fn);
      if (!next)
        break;
      box = next;
    }
    return box;
  }
}
