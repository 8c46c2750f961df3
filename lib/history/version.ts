// Apart from the schemas, so that writing a record need not build them.
export const jobRecordVersion = 1;
