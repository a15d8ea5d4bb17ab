// The compressed bulk of the page: tables as JSON, a zero byte, then columns of LEB128 numbers.

export class Detail {
  private constructor(
    readonly tables: unknown,
    private readonly bytes: Uint8Array,
    private at: number,
  ) {}

  static async read(): Promise<Detail> {
    // It stands after the script, so that the first view need not wait for it.
    if (document.readyState === "loading") await new Promise((done) => addEventListener("DOMContentLoaded", done));
    const element = document.getElementById("detail");
    const text = atob(element?.textContent ?? "");
    element?.remove();
    const packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const end = bytes.indexOf(0);
    return new Detail(JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), bytes, end + 1);
  }

  // Times pass 32 bits, so this multiplies where it could shift.
  next(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte >= 128)) return value;
    }
  }

  nextSigned(): number {
    const value = this.next();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  indexes(count: number): Uint32Array {
    const column = new Uint32Array(count);
    for (let i = 0; i < count; i++) column[i] = this.next();
    return column;
  }

  numbers(count: number): Float64Array {
    const column = new Float64Array(count);
    for (let i = 0; i < count; i++) column[i] = this.next();
    return column;
  }
}
