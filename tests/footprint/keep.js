// keep.js MIB: keeps that much.
function fill(mib) {
    return Array.from({ length: mib * 16 }, () => new Array(1 << 13).fill(0.5));
}

globalThis.kept = fill(Number(process.argv[2]));
