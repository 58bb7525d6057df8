export {useBackend, useFastestBackend, type BackendName} from './backends';
