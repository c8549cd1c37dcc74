export interface Invoice {
  customer: string;
  cents: number;
  dueOn: Date;
  paidOn?: Date;
}
