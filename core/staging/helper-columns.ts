/** Columns that the core adds to relations for its own use. Users' names are trimmed, so none starts with a space. */

export const helperName = (purpose: string): string => ` ${purpose}`;

/** The row's place among all the rows of a load, from 0. */
export const POSITION = '" position"';
/** The index of the row's file in the load. */
export const FILE = '" file"';
/** The row is a deletion. */
export const DELETION = '" deletion"';
/** The row's key, spelled as for `_id`. */
export const SPELLED_KEY = '" key"';

/** For a nested dataset, the parent's place among the parents of a load. */
export const PARENT_FIELD = helperName('parent');
/** The item's place in its list, from 1. NULL in the one row that stands for a parent without items. */
export const ITEM_FIELD = helperName('item');

export const parentField = (key: string): string => helperName(`parent.${key}`);
