/** DuckDB, to be loaded on first use. A bundled CommonJS package keeps its names only through a static import. */
export { DuckDBDataChunk, DuckDBInstance } from '@duckdb/node-api';
