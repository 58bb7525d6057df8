// What the maps allow any estimator.
import {scaledValues} from '../../sky/cosmology';
import {fisherStd} from '../../sky/fisher';
import {FlatSky} from '../../sky/flat-sky';
import {FIELD, SIZE} from '../../sky/instrument';
import {EXAMPLE} from '../paper';

export const PAPER_SKY = {size: SIZE, field: FIELD};

/** The Fisher limit on the paper's maps, averaged over the prior. */
const PAPER_LIMIT = {summedMse: 0.012, nll: -6.36};

/** Each of the three variances is inversely proportional to the map's area. */
export function limitOf({field}: typeof PAPER_SKY) {
  const area = (field / FIELD) ** 2;
  return {
    area,
    summedMse: PAPER_LIMIT.summedMse / area,
    nll: PAPER_LIMIT.nll - 1.5 * Math.log(area),
  };
}

/** The exact posterior's standard deviations for the map of Table V, in the scaled parameters. */
export const exactStd = ({size, field}: typeof PAPER_SKY) =>
  fisherStd(new FlatSky(size, field), scaledValues(EXAMPLE));
