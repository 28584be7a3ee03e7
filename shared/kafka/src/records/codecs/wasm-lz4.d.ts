/** The Emscripten module behind the package's one function. Pointers are places in `HEAPU8`. */
declare module '@foxglove/wasm-lz4/dist/wasm-lz4.js' {
  export default function load(): Promise<{
    readonly HEAPU8: Uint8Array;
    _malloc(size: number): number;
    _createDecompressionContext(): number;
    /** The size of the output; -1 if the frame is damaged or does not fit. */
    _decompressFrame(context: number, output: number, room: number, input: number, size: number): number;
  }>;
}
