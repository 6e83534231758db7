import { byId, element } from "./dom.js";

/** @typedef {{row: HTMLElement, rank: HTMLElement, min: HTMLInputElement, max: HTMLInputElement}} Choice */

/** The booking form's list of sites. */
export class Choices {
  /** @type {Map<string, Choice>} */
  #choices = new Map();
  /** @type {Set<string>} In the order of ticking. */
  #ticked = new Set();

  /**
   * Keeps what the user has entered for the sites that stay.
   * @param {SiteEntry[]} sites
   * @returns {void}
   */
  offer(sites) {
    const names = sites.filter((site) => site.may_book).map((site) => site.name);
    if (names.join() !== [...this.#choices.keys()].join()) {
      this.#choices = new Map(names.map((name) => [name, this.#choices.get(name) ?? this.#make(name)]));
      byId("choices", HTMLElement).replaceChildren(...[...this.#choices.values()].map(({ row }) => row));
    }
  }

  /** @returns {{name: string, min?: number, max?: number}[] | undefined} The request's `sites`. */
  read() {
    /** @type {(input: HTMLInputElement) => number | undefined} */
    const bound = (input) => (input.value === "" ? undefined : input.valueAsNumber);
    const sites = [...this.#ticked].flatMap((name) => {
      const choice = this.#choices.get(name);
      return choice ? [{ name, min: bound(choice.min), max: bound(choice.max) }] : [];
    });
    return sites.length > 0 ? sites : undefined;
  }

  /**
   * @param {string} name
   * @returns {Choice}
   */
  #make(name) {
    const tick = element("input", { type: "checkbox", value: name });
    const [min, max] = ["min", "max"].map((placeholder) =>
      element("input", { type: "number", min: "0", placeholder, tabIndex: -1, ariaLabel: `${placeholder} at ${name}` }),
    );
    const rank = element("span", { className: "rank" });
    const label = element("label", { className: "check" }, tick, name, rank);
    const row = element("div", { className: "choice" }, label, min, max);
    row.oninput = ({ target }) => {
      tick.checked ||= target !== tick;
      // The Tab key passes over the bounds of sites that are not ticked.
      min.tabIndex = max.tabIndex = tick.checked ? 0 : -1;
      if (tick.checked) {
        this.#ticked.add(name);
      } else {
        this.#ticked.delete(name);
      }
      const order = [...this.#ticked];
      this.#choices.forEach((choice, site) => (choice.rank.textContent = String(order.indexOf(site) + 1 || "")));
    };
    return { row, rank, min, max };
  }
}
