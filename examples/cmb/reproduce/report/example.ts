// The one map whose posteriors the paper shows.
import {darkEnergy, physicalGaussian} from '../../sky/cosmology';
import {cell, nameOf, type Run} from '../plan';
import type {Results} from '../results';
import {outcomeOf} from './section';

export const BEST_FOUR = [
  cell('alexnet', 'flipout'),
  cell('vgg', 'flipout'),
  cell('vgg', 'reparam'),
  cell('vgg', 'dropout'),
];
export const LAST_TWO = [cell('alexnet', 'dropout'), cell('alexnet', 'reparam')];

export const DERIVED = [{label: 'Ω_{Λ}', value: darkEnergy}];

export const posteriorOf = (results: Results, run: Run) => ({
  label: nameOf(run),
  ...physicalGaussian(outcomeOf(results, run).example),
});
