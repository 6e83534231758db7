/** An error of the API, or the loss of the connection. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {{reason: string, negotiation?: Step[]}} data
   */
  constructor(message, data) {
    super(message);
    this.data = data;
  }
}

/** @returns {Refusal} */
function lossOfConnection() {
  return new Refusal("The broker is out of reach, so the outcome is unknown. Try again.", {
    reason: "broker_unavailable",
  });
}

/** JSON-RPC over one WebSocket to the broker that served the page. */
export class Connection {
  #socket = new WebSocket(new URL("v1", location.href).href.replace(/^http/, "ws"));
  #calls = 0;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Refusal) => void}>} */
  #open = new Map();

  /** @param {(event: GridEvent) => void} onEvent */
  constructor(onEvent) {
    /** @type {Promise<void>} */
    this.opened = new Promise((resolve, reject) => {
      this.#socket.onopen = () => resolve();
      this.#socket.onerror = () => reject(lossOfConnection());
    });
    /** @type {Promise<void>} */
    this.closed = new Promise((resolve) => {
      this.#socket.onclose = () => {
        this.#open.forEach((call) => call.reject(lossOfConnection()));
        resolve();
      };
    });
    this.#socket.onmessage = ({ data }) => {
      const { id, method, params, result, error } = JSON.parse(data);
      const call = this.#open.get(id);
      this.#open.delete(id);
      if (method === "event") {
        onEvent(params);
      } else if (error) {
        call?.reject(new Refusal(error.message, error.data));
      } else {
        call?.resolve(result);
      }
    };
  }

  /**
   * @template {keyof Results} Method
   * @param {Method} method
   * @param {object} params
   * @returns {Promise<Results[Method]>}
   */
  call(method, params) {
    if (this.#socket.readyState !== WebSocket.OPEN) {
      return Promise.reject(lossOfConnection());
    }
    const id = ++this.#calls;
    this.#socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    return new Promise((resolve, reject) => this.#open.set(id, { resolve, reject }));
  }

  /** @returns {void} */
  close() {
    this.#socket.close();
  }
}
