import type { ExportPlan, Plan } from '../generated/plan.ts';

export const exportHasWork = ({ status, changes, load }: ExportPlan): boolean =>
  status === 'ready' && (changes.length > 0 || load !== null);

export const hasWork = (plan: Plan): boolean => plan.exports.some(exportHasWork) || plan.procedures.length > 0;

export const retires = ({ changes }: ExportPlan): 'drop' | 'forget' | undefined =>
  changes[0]?.action === 'drop_table' ? 'drop' : changes[0]?.action === 'forget_table' ? 'forget' : undefined;
