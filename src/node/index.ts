export {useBackend, useFastestBackend, type BackendName} from './backends';
export {loadModel, saveModel} from './model-files';
export {progressBar} from './progress-bar';
export {loadPosterior, savePosterior} from './posterior-files';
