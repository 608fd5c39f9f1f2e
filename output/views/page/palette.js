// The colours of the boxes: by kind of frame or, in a diff, by change.

/** Each kind's hue and saturation, and how far names spread the hue. */
const STYLE_COLOURS = {
  native: { hue: 25, saturation: 92, spread: 14 },
  language: { hue: 135, saturation: 46, spread: 30 },
  inlined: { hue: 46, saturation: 84, spread: 6 },
  kernel: { hue: 258, saturation: 66, spread: 20 },
  marker: { hue: 220, saturation: 8, spread: 0 },
};

const THEMES = {
  light: {
    lightness: 72, saturation: 1, text: '#22180f', plain: '#e7e5e1',
    fadedText: '#5d5852',
    found: '#ef6fc4', same: [226, 226, 229], grew: [244, 98, 88], shrank: [92, 156, 246],
  },
  dark: {
    lightness: 63, saturation: 0.82, text: '#17110b', plain: '#9ba1ab',
    fadedText: '#c9c6c2',
    found: '#f569c6', same: [158, 163, 173], grew: [247, 92, 82], shrank: [74, 148, 252],
  },
};

const SHADES = 16;

/** The same for a name in every profile. */
function shadeOf(name) {
  let hash = 0;
  for (let at = Math.max(name.length - 12, 0); at < name.length; at++)
    hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1);
  return (hash >>> 24) % SHADES;
}

class Palette {
  constructor(theme, profile) {
    Object.assign(this, THEMES[theme]);
    this.profile = profile;
    this.shades = {};
    for (const style of Object.keys(STYLE_COLOURS)) {
      this.shades[style] = Array.from({ length: SHADES },
                                      (_, shade) => this.ofStyle(style, shade / SHADES - 0.5));
    }
  }

  ofStyle(style, offset = 0) {
    const { hue, saturation, spread } = STYLE_COLOURS[style];
    return `hsl(${hue + spread * offset}, ${saturation * this.saturation}%, ` +
      `${this.lightness + 7 * offset}%)`;
  }

  /** From -1 for what is gone to 1 for what is new. */
  ofChange(change) {
    const far = change > 0 ? this.grew : this.shrank;
    const strength = Math.abs(change) ** 0.75;
    return `rgb(${this.same.map((near, i) => Math.round(near + (far[i] - near) * strength))})`;
  }

  ofBox(box) {
    if (this.profile.isDiff)
      return this.ofChange((box.after - box.before) / Math.max(box.after, box.before));
    return box.frame ? this.shades[box.frame.style][shadeOf(box.name)] : this.plain;
  }

  /** Pairs of a colour and what it means. */
  get legend() {
    if (this.profile.isDiff) {
      return [[-1, 'gone'], [-0.5, 'halved'], [0, 'same'], [0.5, 'doubled'], [1, 'new']]
        .map(([change, label]) => [this.ofChange(change), label]);
    }
    return Object.keys(STYLE_COLOURS).filter(style => this.profile.styles.has(style))
      .map(style => [this.ofStyle(style), style]);
  }
}
