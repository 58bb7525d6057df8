export {backendInfo, type BackendInfo} from './backend-info';
export {useBackend, useFastestBackend, type BackendName} from './backends';
export {loadCheckpoint, saveCheckpoint, type CheckpointProgress} from './checkpoint-files';
export {loadEnsemble, saveEnsemble} from './ensemble-files';
export {loadModel, saveModel} from './model-files';
export {progressBar} from './progress-bar';
export {loadPosterior, savePosterior} from './posterior-files';
