export * from './maps';
export * from './recipes';
export * from './scores';
export * from './train';
export * from './views';
