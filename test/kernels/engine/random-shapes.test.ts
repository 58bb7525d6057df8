import {onWasm} from '../../support/backends';
import {builds} from './builds';
import {testRandomShapes} from './random-cases';

onWasm();
testRandomShapes(builds, 6);
