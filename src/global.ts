// The script-tag build: every entry that runs in a browser, under one name.
export * from './index';
export * as inference from './inference';
export * as plot from './plot';
export * as sbi from './sbi';
