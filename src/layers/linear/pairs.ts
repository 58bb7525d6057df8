// Each exported layer pairs a linear map with a kind of weight noise.
import {conv1dMap, conv2dMap, type ConvMapArgs} from './conv-map';
import {denseMap, type DenseMapArgs} from './dense-map';
import {DropConnectLayer, type DropConnectArgs} from './drop-connect';
import {flipout, localReparameterization, reparameterization} from './estimators';
import {VariationalLayer, type VariationalArgs} from './variational';

export interface DropConnectDenseArgs extends DropConnectArgs, DenseMapArgs {}
export interface DropConnectConvArgs extends DropConnectArgs, ConvMapArgs {}
export interface VariationalDenseArgs extends VariationalArgs, DenseMapArgs {}
export interface VariationalConvArgs extends VariationalArgs, ConvMapArgs {}

export class DropConnectDense extends DropConnectLayer {
  static className = 'BayesDropConnectDense';
  constructor(args: DropConnectDenseArgs) {
    super(args, denseMap);
  }
}

export class DropConnectConv1D extends DropConnectLayer {
  static className = 'BayesDropConnectConv1D';
  constructor(args: DropConnectConvArgs) {
    super(args, conv1dMap);
  }
}

export class DropConnectConv2D extends DropConnectLayer {
  static className = 'BayesDropConnectConv2D';
  constructor(args: DropConnectConvArgs) {
    super(args, conv2dMap);
  }
}

export class ReparamDense extends VariationalLayer {
  static className = 'BayesReparamDense';
  constructor(args: VariationalDenseArgs) {
    super(args, denseMap, reparameterization);
  }
}

export class ReparamConv1D extends VariationalLayer {
  static className = 'BayesReparamConv1D';
  constructor(args: VariationalConvArgs) {
    super(args, conv1dMap, reparameterization);
  }
}

export class ReparamConv2D extends VariationalLayer {
  static className = 'BayesReparamConv2D';
  constructor(args: VariationalConvArgs) {
    super(args, conv2dMap, reparameterization);
  }
}

export class FlipoutDense extends VariationalLayer {
  static className = 'BayesFlipoutDense';
  constructor(args: VariationalDenseArgs) {
    super(args, denseMap, flipout);
  }
}

export class FlipoutConv1D extends VariationalLayer {
  static className = 'BayesFlipoutConv1D';
  constructor(args: VariationalConvArgs) {
    super(args, conv1dMap, flipout);
  }
}

export class FlipoutConv2D extends VariationalLayer {
  static className = 'BayesFlipoutConv2D';
  constructor(args: VariationalConvArgs) {
    super(args, conv2dMap, flipout);
  }
}

export class LocalReparamDense extends VariationalLayer {
  static className = 'BayesLocalReparamDense';
  constructor(args: VariationalDenseArgs) {
    super(args, denseMap, localReparameterization);
  }
}
