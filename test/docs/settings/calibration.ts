import {classification} from './common';

export const SETTINGS = {predictClasses: () => classification()};
