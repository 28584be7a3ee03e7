export { type Checked, checkTables } from './check.ts';
export { checkCluster } from './cluster.ts';
export { drawMermaid, drawTree } from './draw.ts';
export { checkFiles } from './files/check-files.ts';
export { findRoots } from './roots.ts';
export { watchChecks } from './watch.ts';
