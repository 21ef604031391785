/* Its thread-local block is allocated on first use. */
__thread void *plugin_cache;
__thread char plugin_padding[8192];

void plugin_keep(void *block);

void plugin_keep(void *block)
{
	plugin_cache = block;
}
