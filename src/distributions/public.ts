export {metrics} from './gaussian/losses';
export type {Head} from './head';
