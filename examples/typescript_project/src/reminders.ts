import { differenceInDays, format } from "date-fns";
import type { Invoice } from "./invoice";

/** How many days have passed since the invoice was due. */
export function daysLate(invoice: Invoice, today: Date): number {
  return /* the model writes here */;
}

export function reminder(invoice: Invoice, today: Date): string {
  const due = format(invoice.dueOn, "d MMMM");
  return `${invoice.customer}: due on ${due}, ${daysLate(invoice, today)} days ago.`;
}
