export {losses, metrics} from './gaussian/losses';
export type {Head} from './head';
