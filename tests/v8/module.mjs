import oracle from './oracle.js';

export function exported() {
  oracle.mark();
}

exported();
